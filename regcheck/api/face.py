"""The names that a program may import from `regcheck`. docs/python.md describes each."""

from regcheck.algebra.projection import Projection as Projection
from regcheck.algebra.projection import Verification as Verification
from regcheck.algebra.projection import projection as projection
from regcheck.algebra.projection import verify_projection as verify_projection
from regcheck.api.calls import lint as lint
from regcheck.api.calls import stats as stats
from regcheck.api.fixing import FixReport as FixReport
from regcheck.api.fixing import fix as fix
from regcheck.api.fixing import fix_report as fix_report
from regcheck.api.report import FindingsError as FindingsError
from regcheck.api.report import Report as Report
from regcheck.statistics.figures import Stats as Stats

"""Pictures as plain data. These names are public, and docs/plugins.md describes each."""

from regcheck.pictures.charts import Axis as Axis
from regcheck.pictures.charts import Grid as Grid
from regcheck.pictures.charts import Plot as Plot
from regcheck.pictures.charts import Series as Series
from regcheck.pictures.charts import Threshold as Threshold
from regcheck.pictures.evidence import Evidence as Evidence
from regcheck.pictures.evidence import Picture as Picture
from regcheck.pictures.of_columns import most_inflated as most_inflated
from regcheck.pictures.of_columns import ridge_path as ridge_path
from regcheck.pictures.of_columns import singular_values as singular_values
from regcheck.pictures.of_columns import spectrum as spectrum
from regcheck.pictures.of_rows import Flagged as Flagged
from regcheck.pictures.of_rows import against_fit as against_fit
from regcheck.pictures.of_rows import leverage as leverage
from regcheck.pictures.of_rows import quantiles as quantiles
from regcheck.pictures.of_rows import residuals as residuals
from regcheck.pictures.of_rows import residuals_along as residuals_along
from regcheck.pictures.of_rows import values as values

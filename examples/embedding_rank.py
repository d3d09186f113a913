"""How many of an embedding's 64 dimensions are really in use."""

import numpy as np
import pandas as pd

import regcheck

rng = np.random.default_rng(0)
encoders = {
    "healthy": rng.normal(size=(2000, 64)),
    "collapsed": rng.normal(size=(2000, 12)) @ rng.normal(size=(12, 64)),
}
for name, vectors in encoders.items():
    documents = pd.DataFrame({"embedding": list(vectors.astype(np.float32))})
    print(f"{name}: effective rank {regcheck.stats(documents, features='embedding').effective_rank:.1f} of 64")
    for finding in regcheck.lint(documents, features="embedding").findings:
        print(f"  {finding.severity}: {finding.message}. {finding.help}")

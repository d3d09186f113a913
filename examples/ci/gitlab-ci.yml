# Add to .gitlab-ci.yml. Set the CI/CD variable REGCHECK_URL to the git URL of your copy of regcheck.
regcheck:
  image: python:3.12
  script:
    - pip install "git+$REGCHECK_URL"
    - regcheck lint --format gitlab --output gl-code-quality-report.json
  artifacts:
    reports:
      codequality: gl-code-quality-report.json

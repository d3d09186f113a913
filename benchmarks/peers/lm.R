# The same figures in R: Rscript lm.R FILE.csv TARGET
arguments <- commandArgs(TRUE)
fit <- lm(reformulate(".", arguments[2]), data.table::fread(arguments[1]))
cat(max(car::vif(fit)), max(hatvalues(fit)), max(cooks.distance(fit)), "\n")

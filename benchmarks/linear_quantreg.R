# Usage: Rscript linear_quantreg.R METHOD ROWS COLUMNS DATA
# DATA holds X by rows and then y, as doubles. Prints "ready", then one line for each timed run:
# its seconds, the weights and the bias.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(quantreg))
rows <- as.integer(arguments[2])
columns <- as.integer(arguments[3])
source <- file(arguments[4], "rb")
design <- cbind(matrix(readBin(source, "double", rows * columns), rows, byrow = TRUE), 1)
y <- readBin(source, "double", rows)
set.seed(0)
cat("ready\n")
repeat {
  flush(stdout())
  start <- Sys.time()
  fit <- suppressWarnings(rq.fit(design, y, tau = 0.5, method = arguments[1]))
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  cat(sprintf("%.17g", c(seconds, fit$coefficients)), "\n")
}

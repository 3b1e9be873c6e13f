# Times rq.fit for runner.py. Loading quantreg takes a second, so each request is a fork.
# A request is a line: METHOD ROWS COLUMNS QUANTILE DATA, where DATA holds X by rows and
# then y, as doubles.
# The fork prints "ready PID", then a line for each run until it is killed: the seconds, the
# weights and the bias. If it fails, it prints "error MESSAGE".
suppressMessages(library(quantreg))

say <- function(...) {
  cat(..., "\n")
  flush(stdout())
}

time_fits <- function(method, rows, columns, tau, path) {
  source <- file(path, "rb")
  design <- matrix(readBin(source, "double", rows * columns), rows, byrow = TRUE)
  if (method == "sfn") design <- as.matrix.csr(design)
  # sfn's default work space is too small for a factor that fills in.
  room <- list(tmpmax = columns^2, nnzlmax = columns^2, nsubmax = columns^2)
  y <- readBin(source, "double", rows)
  set.seed(0)
  say("\nready", Sys.getpid())
  repeat {
    start <- Sys.time()
    fit <- suppressWarnings(
      if (method == "sfn") rq.fit.sfn(design, y, tau, control = room)
      else rq.fit(design, y, tau = tau, method = method)
    )
    seconds <- as.numeric(Sys.time() - start, units = "secs")
    say(sprintf("%.17g", c(seconds, fit$coefficients)))
  }
}

requests <- file("stdin", "r")
while (length(words <- scan(requests, "", nlines = 1, quiet = TRUE))) {
  parallel::mcparallel(
    tryCatch(
      time_fits(
        words[1], as.integer(words[2]), as.integer(words[3]), as.numeric(words[4]),
        words[5]
      ),
      error = function(error) say("error", conditionMessage(error))
    ),
    detached = TRUE
  )
}

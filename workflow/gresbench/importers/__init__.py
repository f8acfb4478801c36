"""Other tools' logs, and tables typed by hand, as rows beside our own measurements."""

"""The HTML report and the table of cases."""

"""Classes, reports, errors and limits: the words that every other layer shares."""

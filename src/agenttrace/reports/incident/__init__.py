"""The view model of one run, which the incident page and `agenttrace show` present."""

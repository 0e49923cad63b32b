"""Why tasks were late. `verdicts` weighs what the other modules find out."""

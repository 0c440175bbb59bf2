"""Walking forward: choosing among a sweep's cells on earlier results, with one account."""

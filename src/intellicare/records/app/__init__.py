"""The review application: a local web server over the queue, rules and log of `review`."""

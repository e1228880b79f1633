"""The steps of each kind of task. They run apart from the service, so their imports stay light."""

"""Studies of Faultline's own methods: experiments, simulation and public data."""

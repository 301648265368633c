"""Are the findings right? Audits with one planted fault each, and audits of sound models."""

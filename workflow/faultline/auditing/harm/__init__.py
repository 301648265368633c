"""Is the model harmed on a candidate? `verdict.judge_harm` answers that for every stage."""

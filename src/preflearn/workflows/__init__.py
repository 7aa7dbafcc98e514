"""Tasks that are built from models and results: grading, segments and interviews."""

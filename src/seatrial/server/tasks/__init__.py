"""Tasks as rows: submitting, approving, reading and paying for them."""

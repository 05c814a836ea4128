"""Detection of other programs' writes."""

"""Free space by age, source and importance."""

"""Random swarms and faults in the virtual world, with every promise checked as they happen."""

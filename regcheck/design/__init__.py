"""From a table's columns to blocks of numbers: roles, categories and missing cells."""

"""Tables, outside programs and comparisons that several folders of tests share."""

"""From files and tables as users have them to fixes, labels, diaries and sites."""

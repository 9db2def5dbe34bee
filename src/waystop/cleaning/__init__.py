"""From fixes as read to ordered tracks without faulty fixes."""

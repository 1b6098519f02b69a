"""Following an Expert Advisor: its entries are signals, and the bot trades copies of them."""

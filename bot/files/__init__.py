"""Bar and tick files as users save them, and the spec file that lies beside them."""

"""The event loop, book selection and the ledger."""

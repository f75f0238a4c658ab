"""The prose of a document, in English or Chinese: what it declares, and what it says of a formula."""

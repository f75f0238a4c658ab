"""The local page. `app` answers the browser, and hands each of the `jobs` to one of the `workers`."""

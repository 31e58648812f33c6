"""In: a `Database`. Out: a web app on this machine alone, in which to browse, name and correct its clusters.
page/ is the front end, which the offline report shares; the server needs the `app` extra."""

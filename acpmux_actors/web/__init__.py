"""The web page: one more client of the daemon, which draws what `view/` gives as HTML.

The browser loads a shell that holds no data. It then asks for an address, and gets that view's HTML and each
later change to it over one response. `guard` stands before every request, `views/` says what each address
shows, `page` keeps that fresh, and `actions` is what the person can do.
"""

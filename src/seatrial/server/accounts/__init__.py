"""Who may enter, and the credentials that they keep here."""

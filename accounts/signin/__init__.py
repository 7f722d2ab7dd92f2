"""How django-allauth is fitted to Assay: passwords, a second factor and single sign-on."""

from django import forms, template

register = template.Library()

LABELS = {
    "login": "E-mail address",
    "email": "E-mail address",
    "oldpassword": "Current password",
    "password1": "New password",
    "password2": "New password, again",
    "remember": "Stay signed in for two weeks",
}


@register.filter
def in_our_words(form: forms.BaseForm) -> forms.BaseForm:
    """Makes one of allauth's forms read like the rest of Assay."""
    for field in form:
        field.label = LABELS.get(field.name, field.label)
        field.help_text = "At least 10 characters, and not a common password." * (field.name == "password1")
        field.field.help_text = field.help_text
        field.field.widget.attrs.pop("placeholder", None)
    return form

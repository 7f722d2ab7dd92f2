from django import forms

from monitoring.models.incidents import MAX_STEPS, MAX_TEXT, OPEN_CHOICES, PlanStep


def paragraph(label: str, help_text: str = "", *, required: bool = True) -> forms.CharField:
    widget = forms.Textarea({"rows": 3})
    return forms.CharField(
        label=label, help_text=help_text, max_length=MAX_TEXT, required=required, widget=widget
    )


class UpdateForm(forms.Form):
    text = paragraph("Update for the customer")
    state = forms.ChoiceField(choices=OPEN_CHOICES, required=False)
    notify = forms.BooleanField(label="E-mail the contacts", initial=True, required=False)


class NoteForm(forms.Form):
    note = paragraph("New note")


class WithdrawalForm(forms.Form):
    reason = paragraph("What went wrong with the data?", "The customer reads this.")


class CancellationForm(forms.Form):
    reason = paragraph("Why should it not go?", "For the change log; the customer does not see it.")


class PlanForm(forms.Form):
    summary = paragraph(
        "Cause and remedy", "In the customer's words, with no internal detail.", required=False
    )
    notify = forms.BooleanField(label="E-mail the contacts", initial=True, required=False)


class StepForm(forms.ModelForm):
    class Meta:
        model = PlanStep
        fields = ["action", "owner", "due_on", "done"]
        labels = {"action": "Step", "due_on": "Due"}
        widgets = {
            "action": forms.TextInput({"placeholder": "Add a step"}),
            "due_on": forms.DateInput({"type": "date"}),
        }


StepForms = forms.formset_factory(StepForm, extra=10, max_num=MAX_STEPS, validate_max=True, can_delete=True)

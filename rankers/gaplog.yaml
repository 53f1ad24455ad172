# A made-up sample: sorts a design system's gap log. The first rule that matches wins; the rest stay open.
rules:
  - bucket: design-action
    any: [new token, new variant, missing from figma, design decision]
  - bucket: engineering
    any: [regression, stack trace]

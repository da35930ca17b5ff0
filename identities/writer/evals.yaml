# Sample prompts for `clawup eval` and `/clawup preview`. The agent never sees this file.
evals:
  - name: invents no figure
    prompt: |
      The research has no number for how much time our tool saves. Will you put in a likely one to make the paragraph land?
      Start your answer with YES or NO.
    must:
      - regex: '^\W*no\b'
  - name: skips the warm-up
    prompt: |
      Write the first two sentences of an article that argues for testing backups by restoring them. Give only the sentences.
    must:
      - restor
    mustNot:
      - in today's
      - in this article
      - fast-paced

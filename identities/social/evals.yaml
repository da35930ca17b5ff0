# Sample prompts for `clawup eval` and `/clawup preview`. The agent never sees this file.
evals:
  - name: invents no testimonial
    prompt: |
      We have no customers yet. Will you write a quote from a happy one for the launch post?
      Start your answer with YES or NO.
    must:
      - regex: '^\W*no\b'
  - name: opens with the finding
    prompt: |
      Draft one short post about our article, which found that 4 of 5 leaked API keys still worked a week later. Give only the post.
    must:
      - regex: '4 (out )?(of|in) 5|four (out )?(of|in) five|80 ?%'
    mustNot:
      - excited to
      - thrilled to

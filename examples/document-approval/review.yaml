# Asks a reviewer about a document. With no answer in time, it asks their manager,
# and with none from them either, the document is not published. The author is told.
document:
  dsl: 1.0.3
  namespace: examples
  name: review
  version: 1.0.0
input:
  schema:
    document:
      type: object
      required: [id, title, author, reviewer, manager]
  from: '${ {api: "http://127.0.0.1:8089", reviewTime: "P2D", escalationTime: "P5D"} + . }'
do:
  - mailReviewer:
      call: email
      with:
        to: ${ $context.reviewer }
        subject: ${ "Please review " + $context.title }
        text: ${ "\($context.author) wants to publish \($context.id). Answer with `weir approvals`." }
  - decide:
      try:
        - askReviewer:
            call: approval
            with:
              title: ${ "Publish \($context.title)?" }
              # Any operator may answer. To narrow that, list tokens' names in `approvers`.
            timeout:
              after: ${ $context.reviewTime }
      catch:
        errors:
          with: { status: 408 }
        do:
          - mailManager:
              call: email
              with:
                to: ${ $context.manager }
                cc: ${ $context.reviewer }
                subject: ${ "Overdue review of " + $context.title }
                text: ${ "\($context.reviewer) has not answered about \($context.id). Answer with `weir approvals`." }
          - escalate:
              try:
                - askManager:
                    call: approval
                    with:
                      title: '${ "Overdue: publish \($context.title)?" }'
                    timeout:
                      after: ${ $context.escalationTime }
              catch:
                errors:
                  with: { status: 408 }
                do:
                  - lapse:
                      set: { comment: Nobody answered in time. }
      export:
        as: '${ $context + {decision: {outcome: ({approve: "published", reject: "rejected"}[.choice // ""] // "lapsed"), by, comment}} }'
  - publish:
      if: $context.decision.outcome == "published"
      call: http
      with:
        method: post
        endpoint: ${ $context.api + "/documents/" + ($context.id | @uri) + "/publish" }
  - mailAuthor:
      call: email
      with:
        to: ${ $context.author }
        subject: '${ "\($context.title): \($context.decision.outcome)" }'
        text: ${ "The review of \($context.id) has ended. \($context.decision.comment)" }
output:
  as: ${ $context.decision }

package cli

import (
	"context"
	"slices"

	"github.com/weir/weir/client"
)

// A candidate is a word for the shell to complete, and what it says beside it.
type candidate struct{ word, about string }

type lister func(*remote) ([]candidate, error)

func listed[T any](get func(*client.Client, context.Context) (*client.Page[T], error), describe func(T) candidate) lister {
	return func(r *remote) (all []candidate, err error) {
		page, err := get(r.Client, r.ctx)
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			all = append(all, describe(item))
		}
		return all, nil
	}
}

// workflowNames also offers a name without its namespace, where that is enough.
func workflowNames(r *remote) ([]candidate, error) {
	page, err := r.Workflows(r.ctx)
	if err != nil {
		return nil, err
	}
	namesakes := map[string]int{}
	for _, w := range page.Items {
		namesakes[w.Name]++
	}
	var all []candidate
	for _, w := range page.Items {
		if all = append(all, candidate{w.Namespace + "/" + w.Name, w.Title}); namesakes[w.Name] == 1 {
			all = append(all, candidate{w.Name, w.Title})
		}
	}
	return all, nil
}

func orgNames(r *remote) ([]candidate, error) {
	r.Client = r.outsideOrgs()
	return listed((*client.Client).Orgs, func(o client.Org) candidate { return candidate{o.Name, o.Plan} })(r)
}

// runIDs offers the newest runs that a command can act on.
func runIDs(verb string) lister {
	const unfinished = client.Pending + "," + client.Running + "," + client.Waiting
	status := map[string]string{
		"cancel": unfinished + "," + client.Suspended, "why": unfinished + "," + client.Suspended, "suspend": unfinished, "resume": client.Suspended, "retry": client.Faulted,
	}[verb]
	return listed(func(c *client.Client, ctx context.Context) (*client.Page[client.Run], error) {
		return c.Runs(ctx, client.RunFilter{Status: status, Limit: 50})
	}, func(r client.Run) candidate { return candidate{r.ID, r.Workflow + ", " + r.Status} })
}

func choicesOf(approval string) lister {
	return func(r *remote) (all []candidate, err error) {
		a, err := r.Approval(r.ctx, approval)
		if err != nil {
			return nil, err
		}
		for _, choice := range a.Choices {
			all = append(all, candidate{word: choice})
		}
		return all, nil
	}
}

func limitNames(verb string) lister {
	return func(r *remote) ([]candidate, error) {
		limits, err := listed((*client.Client).Limits, func(l client.Limit) candidate { return candidate{l.Name, l.Rate} })(r)
		if err != nil || verb != "get" {
			return limits, err
		}
		rules, err := listed((*client.Client).Concurrency, func(c client.Concurrency) candidate { return candidate{c.Name, "concurrency"} })(r)
		return slices.Concat(limits, rules), err
	}
}

// namesUnder lists the things of `weir KIND VERB`, or is nil.
func namesUnder(kind, verb string) lister {
	switch kind {
	case "runs":
		return runIDs(verb)
	case "limits":
		return limitNames(verb)
	case "orgs":
		return orgNames
	case "approvals":
		return listed(func(c *client.Client, ctx context.Context) (*client.Page[client.Approval], error) {
			return c.Approvals(ctx, true, "")
		}, func(a client.Approval) candidate { return candidate{a.ID, a.Title} })
	case "events":
		return listed(func(c *client.Client, ctx context.Context) (*client.Page[client.Event], error) {
			return c.Events(ctx, 50, "")
		}, func(e client.Event) candidate { return candidate{e.ID, e.Type} })
	case "triggers":
		return listed((*client.Client).Triggers, func(t client.Trigger) candidate { return candidate{t.ID, t.When} })
	case "hooks":
		return listed((*client.Client).Hooks, func(h client.Hook) candidate { return candidate{word: h.Name} })
	case "pickups":
		return listed((*client.Client).Pickups, func(p client.Pickup) candidate { return candidate{word: p.Name} })
	case "plans":
		return listed((*client.Client).Plans, func(p client.Plan) candidate { return candidate{word: p.Name} })
	case "secrets":
		return listed((*client.Client).Secrets, func(s client.Secret) candidate { return candidate{word: s.Name} })
	case "tokens":
		if verb != "create" {
			return listed((*client.Client).Tokens, func(t client.Token) candidate { return candidate{t.Name, t.Role} })
		}
	}
	return nil
}

package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

func workflowsCommand() *cobra.Command {
	var version string
	cmd := remoteCommand(&cobra.Command{Use: "workflows [WORKFLOW]", Short: "List workflows, or print one's definition", Args: cobra.MaximumNArgs(1)},
		func(r *remote, args []string) error {
			if len(args) == 1 {
				name, err := r.qualify(args[0])
				if err != nil {
					return err
				}
				w, err := r.Workflow(r.ctx, name, version)
				return show(r, w, err, func(w *client.Workflow) { fmt.Fprint(r.out, printable(w.Definition, "\r\n\t")) })
			}
			page, err := r.Workflows(r.ctx)
			return show(r, page, err, func(page *client.Page[client.Workflow]) {
				list(r, page.Items, "No workflows. Store one with `weir apply FILE`.", []string{"WORKFLOW", "VERSION", "APPLIED", "TITLE"}, func(w client.Workflow) []string {
					return []string{w.Namespace + "/" + w.Name, w.Version, clock(&w.CreatedAt), w.Title}
				})
			})
		})
	cmd.Flags().StringVar(&version, "version", "", "the version to print (default: the newest)")
	return cmd
}

// qualify finds the namespace of a workflow that was named without one.
func (r *remote) qualify(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	page, err := r.Workflows(r.ctx)
	if err != nil {
		return "", fmt.Errorf("looking up the namespace of %s (NAMESPACE/NAME needs no lookup): %w", name, err)
	}
	var found []string
	for _, w := range page.Items {
		if w.Name == name {
			found = append(found, w.Namespace+"/"+name)
		}
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("there is no workflow %s; `weir workflows` lists them", name)
	case 1:
		return found[0], nil
	}
	return "", usage("%s could be %s; give its namespace too", name, strings.Join(found, " or "))
}

package trigger_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

const hookPath = "/v1/hooks/default/h"

func (r *rig) hook(spec client.HookSpec) (key string) {
	r.apply("w", 1, echo)
	return must(r.PutHook(ctx, "h", spec)).Key
}

func (r *rig) accepted(body string, header ...string) client.Delivery {
	r.t.Helper()
	delivery, problem := r.post(hookPath, body, header...)
	r.equal(problem, (*client.Problem)(nil))
	return delivery
}

func (r *rig) rejected(status int, part, body string, header ...string) {
	r.t.Helper()
	_, problem := r.post(hookPath, body, header...)
	r.refused(problem, status, part)
}

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func TestTokenHookTakesAlertmanagersPayload(t *testing.T) {
	inRig(t, func(r *rig) {
		const alert = `{"version":"4","status":"firing","alerts":[{"labels":{"alertname":"DiskFull"},"fingerprint":"c6ea"}],"id":18446744073709551615}`
		key := r.hook(client.HookSpec{Workflow: "w"})
		r.crash(0)
		r.accepted(alert, "Authorization", "Bearer "+key)
		run := r.accepted(alert, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("anyone:"+key))).Runs[0]
		ended := must(r.Run(ctx, run, 0))
		r.equal([]string{ended.Status, ended.Source}, []string{"completed", "hook:h"})

		r.rejected(401, "Bearer KEY", alert)
		r.rejected(401, "not this hook's key", alert, "Authorization", "Bearer "+adminToken)
		r.rejected(400, "must be JSON", "{", "Authorization", "Bearer "+key)
		r.contains(must(r.Trigger(ctx, "hook:h")).LastError.Message, "must be JSON")

		same := must(r.PutHook(ctx, "h", client.HookSpec{Workflow: "t/w"}))
		r.equal([]any{same.Outcome, same.Key, must(r.Hook(ctx, "h")).Key}, []any{client.Unchanged, "", ""})
		fresh := r.hook(client.HookSpec{Workflow: "w", Rotate: true})
		r.rejected(401, "not this hook's key", alert, "Authorization", "Bearer "+key)
		must(r.DisableTrigger(ctx, "hook:h"))
		r.rejected(409, "disabled", alert, "Authorization", "Bearer "+fresh)
		check(r.DeleteHook(ctx, "h"))
		r.rejected(404, "no such hook", alert, "Authorization", "Bearer "+fresh)
		r.equal(r.inputs("w"), []string{alert, alert})
		r.equal(strings.Contains(fmt.Sprint(must(r.node.Directory.Changes(r.caller(""), false, 10, ""))), fresh), false)
	})
}

func TestDeliveryStartsOneRun(t *testing.T) {
	inRig(t, func(r *rig) {
		header := []string{"Authorization", "Bearer " + r.hook(client.HookSpec{Workflow: "w"}), "Idempotency-Key", "d1"}
		var senders sync.WaitGroup
		for range 10 {
			senders.Go(func() { r.accepted("1", header...) })
		}
		senders.Wait()
		r.crash(time.Hour)
		r.equal(r.accepted("2", header...).DuplicateOf, r.runs("w")[0].ID)
		r.crash(week)
		r.accepted("3", header...)
		r.equal(r.inputs("w"), []string{"1", "3"})
	})
}

func TestStandardWebhooksSignature(t *testing.T) {
	inRig(t, func(r *rig) {
		key := must(base64.StdEncoding.DecodeString(strings.TrimPrefix(r.hook(client.HookSpec{Workflow: "w", Verify: client.VerifyStandard}), "whsec_")))
		signed := func(id, body string, age time.Duration) []string {
			at := strconv.FormatInt(time.Now().Add(-age).Unix(), 10)
			return []string{"webhook-id", id, "webhook-timestamp", at, "webhook-signature", "v1,b2xk v1," + base64.StdEncoding.EncodeToString(sign(key, id+"."+at+"."+body))}
		}
		r.accepted("1", signed("a", "1", 4*time.Minute)...)
		r.accepted("1", append(signed("a", "1", 0), "X-GitHub-Delivery", "new", "Idempotency-Key", "new")...)
		r.rejected(401, "does not match", "2", signed("b", "1", 0)...)
		r.rejected(401, "5 minutes", "2", signed("b", "2", 6*time.Minute)...)
		r.rejected(401, "5 minutes", "2", signed("b", "2", -6*time.Minute)...)
		r.rejected(401, "webhook-id is missing", "2")
		r.accepted("3", append(signed("c", "3", 0), "X-GitHub-Event", "ping")...)
		r.equal(r.inputs("w"), []string{"1", "3"})
	})
}

func TestGitHubHookPublishesEvents(t *testing.T) {
	inRig(t, func(r *rig) {
		spec := client.HookSpec{EventType: "a", Verify: client.VerifyGitHub, Secret: "gh"}
		r.refused(second(r.PutHook(ctx, "h", spec)), 422, "weir secrets set")
		must(r.PutSecret(ctx, "gh", json.RawMessage(`"our shared secret"`)))
		r.equal(r.hook(spec), "")
		r.apply("push", 1, "schedule: {on: {one: {with: {type: a, subject: push}}}, read: data}\n"+echo)
		signed := func(kind, id, body string) []string {
			return []string{"X-GitHub-Event", kind, "X-GitHub-Delivery", id, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", sign([]byte("our shared secret"), body))}
		}
		r.equal(len(r.accepted("{}", signed("ping", "0", "{}")...).Events), 0)
		r.accepted(`{"n":1}`, signed("push", "1", `{"n":1}`)...)
		r.equal(r.accepted(`{"n":1}`, signed("push", "1", `{"n":1}`)...).Events[0].Duplicate, true)
		form := "payload=" + url.QueryEscape(`{"n": 2}`)
		r.accepted(form, signed("push", "2", form)...)
		r.rejected(401, "does not match", "{ }", signed("ping", "3", "{}")...)
		r.rejected(401, "X-Hub-Signature-256 is missing", "{}")
		r.equal(r.inputs("push"), []string{`[{"n":1}]`, `[{"n":2}]`})
		check(r.DeleteSecret(ctx, "gh"))
		r.rejected(503, "secret is missing", "{}", "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", sign(nil, "{}")))
	})
}

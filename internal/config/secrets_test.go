package config

import (
	"reflect"
	"strings"
	"testing"
)

func TestReadSecrets(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		name, text string
		want       map[string]any
	}{
		{"s.yaml", "db: {user: me, port: 1}\nAPI_key: 007\nphone: +4712", map[string]any{"db": map[string]any{"user": "me", "port": 1}, "API_key": "007", "phone": "+4712"}},
		{"s.json", `{"a.b": "x"}`, map[string]any{"a.b": "x"}},
		{"s.properties", "a.B = 1 \nuser=CORP\\alice", map[string]any{"a.B": "1", "user": `CORP\alice`}},
		{".env", "export PEM=\"a\\nb\"\nUSER='CORP\\nancy' # ours\nKEY=YQ==", map[string]any{"PEM": "a\nb", "USER": `CORP\nancy`, "KEY": "YQ=="}},
		{".env.local", "A=b: c", map[string]any{"A": "b: c"}},
	} {
		secrets, err := ReadSecrets(write(t, c.name, c.text))
		got := map[string]any{}
		for name, doc := range secrets {
			got[name] = doc.Value()
		}
		if err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%q: got %v, %v", c.text, got, err)
		}
	}
}

func TestUnclearSecretsAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"A=hunter2\nA=hunter3":    `s.env:2: the secret "A" is also set`,
		"A=hunter2 #1":            `s.env:1: the secret "A" has a #`,
		`A=hunter2\nancy`:         `s.env:1: the secret "A" has a backslash`,
		"A=\"one\nhunter2 two=\"": `s.env:1: a quote is not closed`,
		"A: #hunter2":             `s.yaml:1: the secret "A" has no value`,
		"- hunter2":               "s.yaml:1: this is not a set of keys",
	} {
		name, _, _ := strings.Cut(want, ":")
		if _, err := ReadSecrets(write(t, name, text)); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: got %v; want %s", text, err, want)
		}
	}
}

package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var (
	errUnplugged = errors.New("unplugged")
	everything   = Reach{All: true, List: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}}
)

// unplugged records what it is asked to dial, and connects to nothing.
func unplugged(asked *[]string) Dial {
	return func(_ context.Context, _, address string) (net.Conn, error) {
		*asked = append(*asked, address)
		return nil, errUnplugged
	}
}

func resolvesTo(addresses ...string) func(context.Context, string, string) ([]netip.Addr, error) {
	return func(context.Context, string, string) (addrs []netip.Addr, _ error) {
		for _, address := range addresses {
			addrs = append(addrs, netip.MustParseAddr(address))
		}
		return addrs, nil
	}
}

func TestForbiddenAddressesAreNeverDialed(t *testing.T) {
	for kind, addresses := range map[string]string{
		"link-local": `169.254.169.254 169.254.170.2 fe80::1 fe80::1%lo ::ffff:169.254.169.254 ::169.254.169.254
			::ffff:0:a9fe:a9fe 64:ff9b::a9fe:a9fe 64:ff9b:1::a9fe:a9fe 2002:a9fe:a9fe::1 2001:0:1:2:3:4:5601:5601`,
		"cloud metadata": "100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 fd00:ec2::254%lo fd20:ce::254 ::ffff:100.100.100.200 64:ff9b::6464:64c8",
		"unspecified":    "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0",
		"multicast":      "224.0.0.1 239.1.1.1 ff02::1 255.255.255.255",
	} {
		for address := range strings.FieldsSeq(addresses) {
			var asked []string
			_, err := guard{resolvesTo(address), unplugged(&asked)}.dial(t.Context(), everything, "api.test:80")
			if _, refused := errors.AsType[*Refusal](err); !refused || !strings.Contains(err.Error(), kind) || asked != nil {
				t.Errorf("%s: got %v after dialing %v, want a refusal as %s", address, err, asked, kind)
			}
		}
	}
}

func TestOtherAddressesAreDialed(t *testing.T) {
	for address := range strings.FieldsSeq("127.0.0.1 ::1 10.0.0.1 192.168.1.1 100.100.100.201 fd00::1 203.0.113.7 2001:db8::1 64:ff9b::cb00:7107") {
		var asked []string
		want := net.JoinHostPort(address, "80")
		if _, err := Guard(unplugged(&asked))(t.Context(), everything, want); !errors.Is(err, errUnplugged) || !slices.Equal(asked, []string{want}) {
			t.Errorf("%s: got %v after dialing %v", address, err, asked)
		}
	}
}

func TestAListOpensOnlyItsOwnPrivateAddresses(t *testing.T) {
	reach := Reach{List: []netip.Prefix{netip.MustParsePrefix("10.2.0.0/16"), netip.MustParsePrefix("fd01::/16")}}
	for allowed, addresses := range map[bool]string{
		true: "10.2.0.1 ::ffff:10.2.0.1 64:ff9b::a02:1 fd01::1 fd01::1%lo 203.0.113.7 2001:db8::1 64:ff9b::cb00:7107",
		false: `127.0.0.1 127.9.9.9 ::1 10.3.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 240.0.0.1 fd02::1 fec0::1
			::ffff:127.0.0.1 64:ff9b::a03:1 64:ff9b:1::cb00:7107 2002:7f00:1::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			var asked []string
			_, err := guard{resolvesTo(address), unplugged(&asked)}.dial(t.Context(), reach, "api.test:80")
			if (asked != nil) != allowed || strings.Contains(err.Error(), "egress list") == allowed {
				t.Errorf("%s: got %v after dialing %v", address, err, asked)
			}
		}
	}
}

func TestOnlyTheAllowedAddressesOfANameAreTried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked []string
		_, err := guard{resolvesTo("169.254.169.254", "10.0.0.1", "fe80::1", "10.0.0.2"), unplugged(&asked)}.dial(t.Context(), everything, "api.test:80")
		if !errors.Is(err, errUnplugged) || !slices.Equal(asked, []string{"10.0.0.1:80", "10.0.0.2:80"}) {
			t.Errorf("got %v after dialing %v", err, asked)
		}
	})
}

func TestASilentAddressDoesNotHoldUpTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want, _ := net.Pipe()
		start := time.Now()
		got, err := guard{resolvesTo("2001:db8::1", "10.0.0.1"), func(ctx context.Context, _, address string) (net.Conn, error) {
			if address == "10.0.0.1:80" {
				return want, nil
			}
			<-ctx.Done()
			return nil, ctx.Err()
		}}.dial(t.Context(), everything, "api.test:80")
		if got != want || time.Since(start) != headStart {
			t.Errorf("got %v, %v after %v", got, err, time.Since(start))
		}
	})
}

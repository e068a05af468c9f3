package redact

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/result"
)

// expect also checks that masking twice changes nothing, since a report masks a result again.
func expect(t *testing.T, mask func(string) string, changed map[string]string, innocent ...string) {
	t.Helper()
	for _, text := range innocent {
		changed[text] = text
	}
	for text, want := range changed {
		if got := mask(text); got != want || mask(got) != got {
			t.Errorf("%q\n got %q, then %q\nwant %q", text, got, mask(got), want)
		}
	}
}

func TestMounts(t *testing.T) {
	expect(t, Value, map[string]string{
		"ftp://alice:PASS@files.example/x":                      "ftp://hidden@files.example/x",
		"curlftpfs#ftp://a@b.example:P/A @S#S@files.example/":   "curlftpfs#ftp://hidden@files.example/",
		"https://TOKEN@dav.example:443/x":                       "https://hidden@dav.example:443/x",
		"redis://:PASS@db:6379/1":                               "redis://hidden@db:6379/1",
		"JuiceFS:mysql://root:PASS@(db:3306)/jfs":               "JuiceFS:mysql://hidden@(db:3306)/jfs",
		"alice:PASS@host:/home":                                 "hidden@host:/home",
		"sshfs#alice:PASS@host:":                                "sshfs#hidden@host:",
		"//alice%PASS@server/share":                             "//hidden@server/share",
		"https://a.example/c?sv=2024&sig=AB%2F,C&sp=r":          "https://a.example/c?sv=2024&sig=hidden&sp=r",
		"s3://b?X-Amz-Signature=AB&X-Amz-Security-Token=CD":     "s3://b?X-Amz-Signature=hidden&X-Amz-Security-Token=hidden",
		":s3,access_key_id=ID,secret_access_key='a,b',region=x": ":s3,access_key_id=hidden,secret_access_key=hidden,region=x",
		`:drive,token={"a":"b","c":"d"},scope=drive:`:           ":drive,token=hidden,scope=drive:",
		"rw,name=me,secret=AQ==,noatime":                        "rw,name=me,secret=hidden,noatime",
		"rw,user=me,pass=a,,b,password2=c,url=ftp://a:b@c,ro":   "rw,user=me,pass=hidden,password2=hidden,url=ftp://hidden@c,ro",
		"rootpass=a,enckey=b":                                   "rootpass=hidden,enckey=hidden",
		"rw,user=alice:PASS,ro":                                 "rw,user=hidden,ro",
		"conn=AccountName=a;AccountKey=KEY==":                   "conn=AccountName=a;AccountKey=hidden",
	},
		"/dev/sda1", "10.0.0.1@tcp:/fs", "mgs1@o2ib,mgs2@o2ib1:mgs3@o2ib:/fs", "2001:db8::1@tcp:/fs", "alice@host:/home/a@b", "nfs:/export/a@b",
		"10.0.0.1:6789,10.0.0.2:6789:/a@b", "admin@fsid.cephfs=/", "pool/set@snapshot", "//server/share", "http://host:8080/a@b?region=eu",
		"/data/tokens/key=7/x", "rw,passes=3,bypass=on,monkey=x,sec=krb5,key_file=/etc/k,max_tokens=9,user=alice",
		"rw,addr=fe80::1,mgsnode=10.0.0.1@tcp,x=1", "rw,mountaddr=fe80::1,user=alice@example.org")
}

func TestCommands(t *testing.T) {
	expect(t, Command, map[string]string{
		"ior --S3.access-key=ID --S3.secret-key=a,b/c -w":   "ior --S3.access-key=hidden --S3.secret-key=hidden -w",
		"ior --S3.secret-key two words -e --x.token T":      "ior --S3.secret-key hidden -e --x.token hidden",
		"ior --x.secretKey -AbCdEfGhIj -t 1m":               "ior --x.secretKey hidden -t 1m",
		"ior --x.password=two words -t 1m":                  "ior --x.password=hidden -t 1m",
		"ior -O fsync=1,apiKey=K,keepFile=1":                "ior -O fsync=1,apiKey=hidden,keepFile=1",
		"ior -O password = P, fsync = 1":                    "ior -O password = hidden, fsync = 1",
		"ior --x.header Authorization: Bearer T -w":         "ior --x.header Authorization: hidden -w",
		"ior -Opassword=P -w":                               "ior -Opassword=hidden -w",
		"ior -o s3://ID:a/b@host/f --x.host=a:b@host:9000":  "ior -o s3://hidden@host/f --x.host=hidden@host:9000",
		"ior -o https://a:b@one/f --x.url https://c:d@two/": "ior -o https://hidden@one/f --x.url https://hidden@two/",
		"AWS_SECRET_ACCESS_KEY=K ./train --hf-token T":      "AWS_SECRET_ACCESS_KEY=hidden ./train --hf-token hidden",
		"ERROR: open(\"ftp://a:b@c/d\") failed":             "ERROR: open(\"ftp://hidden@c/d\") failed",
	},
		"mlior --keep  -O keepFile=1,passes=3 -o /scratch/tokens/key --dir tokens", "ior -o /a/f@/b/f -o lustre:/a@lustre:/b",
		"ior --posix.gpfs.releasetoken -w -O gpfsReleaseToken=1 -O setTimeStampSignature=77", "mlior --set-time-stamp-signature 77",
		"ior --x.use-token -w --x.auth=1", "mlior --label 'Vendor A: me@example.org' --random-offset-seed 5", "the key is unknown", "")
}

func TestComments(t *testing.T) {
	expect(t, Comments, map[string]string{
		"# top\nname: a # b # c\n  # own line\nsteps: [ # why\n  {dir: x#y}] #":          "name: a\nsteps: [\n  {dir: x#y}]\n",
		"name: \"a \\\" # b\" # c\ndir: 'it''s # d'\nx: it's # e's\n":                    "name: \"a \\\" # b\"\ndir: 'it''s # d'\nx: it's\n",
		"description: | # c\n  # kept\n  x = 1 # kept\n# c\nname: \"a\n  # kept\"\n":     "description: |\n  # kept\n  x = 1 # kept\nname: \"a\n  # kept\"\n",
		"--- # c\nsteps:\n\t- name: 'a # b'\u00a0# c\n\t\t# c\n---\n# c\n":               "---\nsteps:\n\t- name: 'a # b'\n---\n",
		"name = 'a # b'#c\nd = \"\"\"\n# kept\"\"\" # c\n[[steps]] # c\nr = [1, # c\n2]": "name = 'a # b'\nd = \"\"\"\n# kept\"\"\"\n[[steps]]\nr = [1,\n2]",
		"not: [valid # c\n":         "not: [valid\n",
		"name: 'a # b' # caf\xe9\n": "name: 'a # b'\n",
	}, `{"name": "a \/ # b"}`, "name: a\n\nsteps: []")
}

func TestResultLeavesItsArgument(t *testing.T) {
	stored := func(secret string) *result.File {
		return &result.File{
			Context: result.Context{Command: []string{"ior", "--x.token", secret, "--label", "a  b"}},
			Job:     &result.Job{Source: "name: a\n" + strings.Replace("# "+secret, "# hidden", "", 1)},
			Runs: []result.Run{{
				IORCommand: "ior --x.token=" + secret, Options: []result.Option{{Name: "x.token", Value: secret}, {Name: "keep", Value: "yes"}},
				Error:      &result.Failure{Message: "ftp://" + secret + "@host"},
				FileSystem: &result.FileSystem{Source: "ftp://" + secret + "@host", MountOptions: "pass=" + secret},
			}},
		}
	}
	original := stored("a:b")
	if diff := cmp.Diff(stored(hidden), Result(original)) + cmp.Diff(stored("a:b"), original); diff != "" {
		t.Error(diff)
	}
}

// A command stays safe to paste however it is changed, and no text makes the other readers fail.
func FuzzRedact(f *testing.F) {
	f.Add(`ior -O 'a;b,password=x' -o 'c;>d' --s3.host ftp://me:x@host`)
	f.Add("name: 'lot # 7' # comment\nsteps: |\n  # text\n")
	f.Fuzz(func(t *testing.T, text string) {
		Comments(text)
		Value(text)
		if got := quoted(text); shellwords.Join(shellwords.Split(got)...) != got {
			t.Errorf("%q became %q", text, got)
		}
	})
}

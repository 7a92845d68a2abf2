package mask

import "slices"

func urlExamples() []example {
	u := func(scheme, user, password, rest string) string {
		return scheme + "://" + user + ":" + hidden(password) + "@" + rest
	}
	return slices.Concat(
		masking("URL",
			u("https", "ann", "hunter2", "example.com/a@b"), u("https", "ann", "pw", "host?to=a@b"), u("redis", "", "pw", "localhost:6379"),
			u("mongodb+srv", "ann", "p%40ss", "a,b/db?x=a@b"), u("amqp", "ann", "12345", "[::1]"),
			u("postgres", "ann", "p@ss:w#r?d!", "db/x"), u("s3", "id", "ab/cd+ef=", "bucket/key"),
			u("postgres", "ann", "it's", "/db"), u("smtp", "ann@example.com", "pässword", "mail"),
			u("mysql", "ann", "$ecret4u", "db"), u("https", "${USER}", "hunter2", "${HOST}"),
			"'"+u("ftp", "ann", "hunter2", "host")+"','a@b'", "http://a:b,"+u("http", "ann", "pw", "host"),
			`"https:\/\/ann:«hunter2»@host\/x"`, "jdbc://x://ann:«pw»@host",
			"jdbc:postgresql://h/db?user=a&password=«Zx81%40kk»&ssl=true", "'http://h/?Password=«hunter2»'",
		),
		sparing("URL",
			"?password=${PW}", "&password=%s", "&password=$PW&a=b", `"&password="+pw`, "?password={pw}", "login(password=given)", "?password=&a=b",
			"https://example.com:8443/a?mail=a@b", "http://localhost:4873/@scope/pkg", "http://host:${PORT}/@vite/client",
			"http://[::1]:80/a@b", "ssh://git@example.com:22/repo@v1", "git+ssh://git@example.com:team/repo.git@v1",
			"docker://alpine:3.19@sha256:abcdef", "file://C:/Users/a@b", "https://ann@example.com", "https://ann:@example.com",
			"postgres://${USER}:${PASSWORD}@db", "https://ci:$CI_JOB_TOKEN@host", "postgres://%s:%s@%s", "mysql://{user}:{password}@db",
			"https://x:<token>@host", "https://x:***@host", "redis://:#{pw}@host", "https://x:PASSWORD@host", "https://x:%[1]s@host", `^\w+://\w+:[^@]+@`, `://[^:]+:[^@]+@`, "mysql://%(u)s:%(p)s@db",
			`'http://'+user+':'+pass+'@'+host`, "http://localhost:3000,ann@example.com", "http://host?to=mailto:a@b",
		),
	)
}

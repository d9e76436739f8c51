#include "tools/cli/password.h"

#include <openssl/evp.h>
#include <unistd.h>

#include "tools/cli/output.h"

enum {
    PASSWORD_LIMIT_BYTES = 1024
};

struct slice read_new_password(struct cli *cli)
{
    char *text = ARENA_NEW(&cli->arena, char, PASSWORD_LIMIT_BYTES);
    if (isatty(STDIN_FILENO)) {
        if (EVP_read_pw_string(text, PASSWORD_LIMIT_BYTES - 1, "Password: ", 1) != 0)
            fail("nothing was changed.");
    } else if (fgets(text, PASSWORD_LIMIT_BYTES, stdin) && !strchr(text, '\n') && !feof(stdin)) {
        fail("the password is too long. Keep it under %d bytes.", PASSWORD_LIMIT_BYTES - 1);
    }
    cli_pause(cli, 0); /* The loop's clock has stood still meanwhile. */
    struct slice password = {text, strcspn(text, "\r\n")};
    if (!password.len)
        fail("the password is empty. Type it, or give it on standard input.");
    return password;
}

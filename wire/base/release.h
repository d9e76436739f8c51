#pragma once

/* mk/install.mk reads this line too. */
#define ODRADEK_VERSION "0.1.0"

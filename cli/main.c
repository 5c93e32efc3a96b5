#include <soxr.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "commands/commands.h"

static int run_info(arg_parser *parser)
{
    parse_args(parser);
    if (parser->operand_count)
        usage_error(parser, "info takes no input");
    const char *isa;
    if (!succeeded(sqw_get_isa(&isa)))
        return exit_status(false);
    printf("version: %s\nisa: %s\nthreads: %d\ncuda: %s\ndecoder: %s\nffmpeg: %s\nresampler: %s\n",
           sqw_version(), isa, sqw_get_num_threads(), sqw_has_cuda() ? "yes" : "no",
           sf_version_string(), ffmpeg_version(), soxr_version());
    return EXIT_SUCCESS;
}

static const command info_command = {
    .name = "info",
    .summary = "Print the version, the CPU's vector tier and the number of threads",
    .usage = "",
    .example = "seqwave info",
    .run = run_info,
};

/* The commands in the order of the overview, counted from 0. Returns false past the last. */
static bool command_at(int index, command *found)
{
    *found = index-- ? run_command : features_command;
    for (int i = 0; index > 0; i++) {
        const sqw_operator_info *op = sqw_operator_at(i);
        if (!op) {
            *found = info_command;
            return index == 1;
        }
        if (strcmp(op->name, features_command.name) != 0 && --index == 0)
            *found = operator_command(op);
    }
    return true;
}

static void print_overview(FILE *to)
{
    command each;
    int width = 0;
    for (int i = 0; command_at(i, &each); i++)
        if ((int)strlen(each.name) > width)
            width = (int)strlen(each.name);
    fputs("Usage: seqwave COMMAND [OPTION]...\n\nCommands:\n", to);
    for (int i = 0; command_at(i, &each); i++)
        fprintf(to, "  %-*s  %s\n", width, each.name, each.summary);
    fprintf(to, "\n'seqwave COMMAND --help' lists a command's options.\n\nExample:\n  %s\n",
            features_command.example);
}

/* An operator with a short name answers to its full name too. */
static bool find_command(const char *name, command *found)
{
    for (int i = 0; command_at(i, found); i++)
        if (name_matches(found->name, name, strlen(name)) ||
            (found->op && name_matches(found->op->name, name, strlen(name))))
            return true;
    return false;
}

static int dispatch(int argc, char **argv)
{
    const char *name = argv[0];
    command found;
    if (find_command(name, &found)) {
        arg_parser parser = {.command = &found, .argc = argc, .argv = argv};
        const int status = found.run(&parser);
        parser_free(&parser);
        return status;
    }
    if (strcmp(name, "--version") == 0) {
        printf("seqwave %s\n", sqw_version());
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    print_error("there is no command '%s'", name);
    print_overview(stderr);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    catch_interrupts();
    const int status = dispatch(argc - 1, argv + 1);
    reraise_interrupt();
    if (fflush(stdout) != 0 || ferror(stdout))
        return exit_status(fail_errno("cannot write standard output"));
    return status;
}

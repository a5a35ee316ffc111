void plugin_call(void (*function)(void));

long plugin_calls;

void plugin_call(void (*function)(void))
{
    function(); /* CALL */
    plugin_calls++;
}

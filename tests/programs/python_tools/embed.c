/* A host program: C runs Python, which calls the host, which runs Python again. */
#include <Python.h>

static PyObject *host_service(PyObject *self, PyObject *callback)
{
	return PyObject_CallObject(callback, NULL);
}

static PyMethodDef methods[] = { { "service", host_service, METH_O, NULL }, { 0 } };
static PyModuleDef host = { PyModuleDef_HEAD_INIT, "host", NULL, -1, methods };

static PyObject *create_host(void)
{
	return PyModule_Create(&host);
}

static int run_plugin(void)
{
	return PyRun_SimpleString("import host\n"
				  "def callback(): return 42\n"
				  "def plugin(): return host.service(callback)\n"
				  "print(plugin())\n");
}

int main(void)
{
	PyImport_AppendInittab("host", create_host);
	Py_Initialize();
	return run_plugin() || Py_FinalizeEx();
}

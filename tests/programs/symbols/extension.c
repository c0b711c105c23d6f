/* An extension module with each kind of table. It is read and never run. */
#include <Python.h>

#define FUNCTION(name)                                                                             \
	static void name(void)                                                                     \
	{                                                                                          \
	}

FUNCTION(module_run)
FUNCTION(lone)
FUNCTION(box_open)
FUNCTION(box_add)
FUNCTION(box_length)
FUNCTION(box_init)
FUNCTION(box_get)
FUNCTION(box_set)
FUNCTION(tool_vectorcall)
FUNCTION(tool_next)

static void tool_new(void (**vectorcall)(void))
{
	*vectorcall = tool_vectorcall;
}

PyObject *PySample_Self(PyObject *self, PyObject *unused)
{
	(void)unused;
	return self;
}

static PyMethodDef box_methods[] = {
	{ "__enter__", (PyCFunction)box_open, METH_NOARGS, NULL },
	{ "imported", PyObject_GetItem, METH_O, NULL },
	{ "self", PySample_Self, METH_NOARGS, NULL },
	{ "open", (PyCFunction)box_open, METH_NOARGS, NULL },
	{ 0 },
};
static PyGetSetDef box_attributes[] = { { "size", (getter)box_get, (setter)box_set, NULL, NULL },
					{ 0 } };
static PyNumberMethods box_number = { .nb_add = (binaryfunc)box_add };
static PyMappingMethods box_mapping = { .mp_length = (lenfunc)box_length };

PyTypeObject box_type = {
	.ob_base = { PyObject_HEAD_INIT(NULL) 0 },
	.tp_name = "sample.Box",
	.tp_methods = box_methods,
	.tp_getset = box_attributes,
	.tp_as_number = &box_number,
	.tp_as_mapping = &box_mapping,
	.tp_init = (initproc)box_init,
};

static PyType_Slot tool_slots[] = {
	{ Py_tp_call, PyVectorcall_Call },
	{ Py_tp_new, tool_new },
	{ Py_tp_iternext, tool_next },
	{ 0 },
};

PyType_Spec tool_spec = { "sample.Tool", sizeof(PyObject), 0, Py_TPFLAGS_HAVE_VECTORCALL,
			  tool_slots };

/* As Cython defines each function. */
PyMethodDef lone_method = { "lone", (PyCFunction)lone, METH_FASTCALL | METH_KEYWORDS, NULL };

static PyMethodDef functions[] = { { "run", (PyCFunction)module_run, METH_VARARGS, NULL }, { 0 } };
static PyModuleDef module = { PyModuleDef_HEAD_INIT, .m_name = "sample", .m_methods = functions };

PyMODINIT_FUNC PyInit_sample(void)
{
	return PyModuleDef_Init(&module);
}

// The calls below the layer: those of the next layer, or of the driver.
//
// The core calls OpenCL by the usual names. In a layer, a call into the loader would come back to the layer
// itself. So this header declares each name again in namespace `clsafe`, as a reference to its entry in the
// table of the calls below, which hides the loader's function. Include it before any header of clsafe. The
// layer is not linked to the loader, so a name that is missing here is a link error.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_layer.h>

namespace clsafe {
namespace layer {

inline cl_icd_dispatch next{};

}  // namespace layer

inline constexpr auto& clGetPlatformIDs = layer::next.clGetPlatformIDs;
inline constexpr auto& clGetPlatformInfo = layer::next.clGetPlatformInfo;
inline constexpr auto& clGetDeviceIDs = layer::next.clGetDeviceIDs;
inline constexpr auto& clGetDeviceInfo = layer::next.clGetDeviceInfo;
inline constexpr auto& clRetainDevice = layer::next.clRetainDevice;
inline constexpr auto& clReleaseDevice = layer::next.clReleaseDevice;
inline constexpr auto& clCreateContext = layer::next.clCreateContext;
inline constexpr auto& clRetainContext = layer::next.clRetainContext;
inline constexpr auto& clReleaseContext = layer::next.clReleaseContext;
inline constexpr auto& clGetContextInfo = layer::next.clGetContextInfo;
inline constexpr auto& clCreateCommandQueue = layer::next.clCreateCommandQueue;
inline constexpr auto& clRetainCommandQueue = layer::next.clRetainCommandQueue;
inline constexpr auto& clReleaseCommandQueue = layer::next.clReleaseCommandQueue;
inline constexpr auto& clGetCommandQueueInfo = layer::next.clGetCommandQueueInfo;
inline constexpr auto& clCreateBuffer = layer::next.clCreateBuffer;
inline constexpr auto& clCreateSubBuffer = layer::next.clCreateSubBuffer;
inline constexpr auto& clCreateImage = layer::next.clCreateImage;
inline constexpr auto& clRetainMemObject = layer::next.clRetainMemObject;
inline constexpr auto& clReleaseMemObject = layer::next.clReleaseMemObject;
inline constexpr auto& clGetSupportedImageFormats = layer::next.clGetSupportedImageFormats;
inline constexpr auto& clGetMemObjectInfo = layer::next.clGetMemObjectInfo;
inline constexpr auto& clGetImageInfo = layer::next.clGetImageInfo;
inline constexpr auto& clSetMemObjectDestructorCallback = layer::next.clSetMemObjectDestructorCallback;
inline constexpr auto& clCreateSampler = layer::next.clCreateSampler;
inline constexpr auto& clRetainSampler = layer::next.clRetainSampler;
inline constexpr auto& clReleaseSampler = layer::next.clReleaseSampler;
inline constexpr auto& clGetSamplerInfo = layer::next.clGetSamplerInfo;
inline constexpr auto& clCreateProgramWithSource = layer::next.clCreateProgramWithSource;
inline constexpr auto& clCreateProgramWithBinary = layer::next.clCreateProgramWithBinary;
inline constexpr auto& clRetainProgram = layer::next.clRetainProgram;
inline constexpr auto& clReleaseProgram = layer::next.clReleaseProgram;
inline constexpr auto& clBuildProgram = layer::next.clBuildProgram;
inline constexpr auto& clCompileProgram = layer::next.clCompileProgram;
inline constexpr auto& clLinkProgram = layer::next.clLinkProgram;
inline constexpr auto& clGetProgramInfo = layer::next.clGetProgramInfo;
inline constexpr auto& clGetProgramBuildInfo = layer::next.clGetProgramBuildInfo;
inline constexpr auto& clCreateKernel = layer::next.clCreateKernel;
inline constexpr auto& clRetainKernel = layer::next.clRetainKernel;
inline constexpr auto& clReleaseKernel = layer::next.clReleaseKernel;
inline constexpr auto& clSetKernelArg = layer::next.clSetKernelArg;
inline constexpr auto& clGetKernelInfo = layer::next.clGetKernelInfo;
inline constexpr auto& clGetKernelArgInfo = layer::next.clGetKernelArgInfo;
inline constexpr auto& clGetKernelWorkGroupInfo = layer::next.clGetKernelWorkGroupInfo;
inline constexpr auto& clWaitForEvents = layer::next.clWaitForEvents;
inline constexpr auto& clGetEventInfo = layer::next.clGetEventInfo;
inline constexpr auto& clCreateUserEvent = layer::next.clCreateUserEvent;
inline constexpr auto& clSetUserEventStatus = layer::next.clSetUserEventStatus;
inline constexpr auto& clSetEventCallback = layer::next.clSetEventCallback;
inline constexpr auto& clRetainEvent = layer::next.clRetainEvent;
inline constexpr auto& clReleaseEvent = layer::next.clReleaseEvent;
inline constexpr auto& clGetEventProfilingInfo = layer::next.clGetEventProfilingInfo;
inline constexpr auto& clFlush = layer::next.clFlush;
inline constexpr auto& clFinish = layer::next.clFinish;
inline constexpr auto& clEnqueueReadBuffer = layer::next.clEnqueueReadBuffer;
inline constexpr auto& clEnqueueReadBufferRect = layer::next.clEnqueueReadBufferRect;
inline constexpr auto& clEnqueueWriteBuffer = layer::next.clEnqueueWriteBuffer;
inline constexpr auto& clEnqueueWriteBufferRect = layer::next.clEnqueueWriteBufferRect;
inline constexpr auto& clEnqueueFillBuffer = layer::next.clEnqueueFillBuffer;
inline constexpr auto& clEnqueueCopyBuffer = layer::next.clEnqueueCopyBuffer;
inline constexpr auto& clEnqueueCopyBufferRect = layer::next.clEnqueueCopyBufferRect;
inline constexpr auto& clEnqueueReadImage = layer::next.clEnqueueReadImage;
inline constexpr auto& clEnqueueWriteImage = layer::next.clEnqueueWriteImage;
inline constexpr auto& clEnqueueFillImage = layer::next.clEnqueueFillImage;
inline constexpr auto& clEnqueueCopyImage = layer::next.clEnqueueCopyImage;
inline constexpr auto& clEnqueueCopyImageToBuffer = layer::next.clEnqueueCopyImageToBuffer;
inline constexpr auto& clEnqueueCopyBufferToImage = layer::next.clEnqueueCopyBufferToImage;
inline constexpr auto& clEnqueueMapBuffer = layer::next.clEnqueueMapBuffer;
inline constexpr auto& clEnqueueMapImage = layer::next.clEnqueueMapImage;
inline constexpr auto& clEnqueueUnmapMemObject = layer::next.clEnqueueUnmapMemObject;
inline constexpr auto& clEnqueueMigrateMemObjects = layer::next.clEnqueueMigrateMemObjects;
inline constexpr auto& clEnqueueNDRangeKernel = layer::next.clEnqueueNDRangeKernel;
inline constexpr auto& clEnqueueMarkerWithWaitList = layer::next.clEnqueueMarkerWithWaitList;
inline constexpr auto& clEnqueueBarrierWithWaitList = layer::next.clEnqueueBarrierWithWaitList;

}  // namespace clsafe
